"""Messages of the Open Inference Protocol, in a descriptor pool of their own.

tritonclient, kserve and mlserver each put the package `inference` in protobuf's default pool, where
a second definition is an error.
"""
