// Calls a Ranvier server from Go. Build it with build.sh, then:
//
//	./predict localhost:8001 penguins '{"island": "Dream", "bill_length_mm": 39.1, ...}'
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"

	ranvierv1 "ranvier/v1"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: predict ADDRESS MODEL ROW")
	}
	row := &structpb.Struct{}
	check(row.UnmarshalJSON([]byte(os.Args[3])))

	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	request := &ranvierv1.PredictRequest{Model: os.Args[2], Rows: []*structpb.Struct{row}}
	reply, err := ranvierv1.NewPredictionServiceClient(connection).Predict(ctx, request)
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(reply.Rows[0].AsMap()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
