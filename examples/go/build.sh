#!/bin/sh
# Generates the stubs from the .proto files and builds the example as the file $1, or ./predict.
# It uses Debian's packages: golang-go golang-google-grpc-dev golang-google-protobuf-dev
# libprotobuf-dev protobuf-compiler protoc-gen-go protoc-gen-go-grpc
set -eu
here=$(cd "$(dirname "$0")" && pwd)
stubs=$(mktemp -d)
trap 'rm -r "$stubs"' EXIT
mkdir "$stubs/src"

(
  cd "$here/../../proto"
  protoc --go_out="$stubs/src" ranvier_proto/v1/*.proto
  protoc --go-grpc_out="$stubs/src" ranvier_proto/v1/prediction.proto
)
GO111MODULE=off GOPATH="$stubs:/usr/share/gocode" go build -o "${1:-predict}" "$here"/*.go
