package main

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/protobuf/proto"
)

// Debian 12 builds gRPC on a protobuf library older than its code generator, so this hands gRPC
// the newer one. With gRPC from Go modules, leave this file out.
type codec struct{}

func (codec) Name() string                       { return "proto" }
func (codec) Marshal(m any) ([]byte, error)      { return proto.Marshal(m.(proto.Message)) }
func (codec) Unmarshal(data []byte, m any) error { return proto.Unmarshal(data, m.(proto.Message)) }

func init() { encoding.RegisterCodec(codec{}) }
