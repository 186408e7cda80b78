version: v2
modules:
  - path: proto
    # Its names and numbers are fixed by other projects' clients.
    excludes: [proto/ranvier_proto/inference]
breaking:
  use: [FILE]
