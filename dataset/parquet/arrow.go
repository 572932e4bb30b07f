package parquet

import (
	"bytes"
	"encoding/base64"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// durationUnits returns those of the columns that hold durations. Parquet has no such type, so pandas and polars
// declare it in a schema of Arrow's, which is a FlatBuffers message after eight bytes of framing.
func durationUnits(file *parquet.File) map[string]time.Duration {
	// The slots of the tables' fields, and the number of the type.
	const headerSlot, fieldsSlot, nameSlot, kindSlot, typeSlot, unitSlot, duration = 8, 6, 4, 8, 10, 4, 18
	units := map[string]time.Duration{}
	text, _ := file.Lookup("ARROW:schema")
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !bytes.HasPrefix(raw, []byte("\xff\xff\xff\xff")) {
		return units
	}
	at := func(offset flatbuffers.UOffsetT) *flatbuffers.Table {
		return &flatbuffers.Table{Bytes: raw[8:], Pos: offset + flatbuffers.GetUOffsetT(raw[8+offset:])}
	}
	slot := func(t *flatbuffers.Table, field flatbuffers.VOffsetT) flatbuffers.UOffsetT {
		return flatbuffers.UOffsetT(t.Offset(field))
	}
	message := at(0)
	schema := at(message.Pos + slot(message, headerSlot))
	for i := range schema.VectorLen(slot(schema, fieldsSlot)) {
		field := at(schema.Vector(slot(schema, fieldsSlot)) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		if field.GetByteSlot(kindSlot, 0) == duration {
			unit := at(field.Pos+slot(field, typeSlot)).GetInt16Slot(unitSlot, 1)
			units[string(field.ByteVector(field.Pos+slot(field, nameSlot)))] = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[unit]
		}
	}
	return units
}
