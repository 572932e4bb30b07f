package parquet

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/mercer/mercer/dataset/cell"
	"github.com/x448/float16"
)

const secondsOfDay = 24 * 60 * 60

type element = format.SchemaElement

// converter returns the function that makes cells of a type's values. unit is that of a duration, or 0.
func converter(t parquet.Type, declared element, unit time.Duration) func(parquet.Value) cell.Value {
	logical := declared.LogicalType.Value
	if logical == nil && t.LogicalType() != nil { // the library has it from an older annotation
		logical = t.LogicalType().Value
	}
	switch l := logical.(type) {
	case *format.DateType:
		return func(v parquet.Value) cell.Value {
			return cell.OfTime(time.Unix(wholeOf(v)*secondsOfDay, 0).UTC(), cell.Date)
		}
	case *format.TimestampType:
		tick, kind := int64(l.Unit.Value.Duration()), map[bool]cell.Type{true: cell.Instant, false: cell.DateTime}[l.IsAdjustedToUTC]
		return func(v parquet.Value) cell.Value {
			return cell.OfTime(time.Unix(v.Int64()/(1e9/tick), v.Int64()%(1e9/tick)*tick).UTC(), kind)
		}
	case *format.TimeType:
		return durations(l.Unit.Value.Duration())
	case *format.DecimalType:
		return func(v parquet.Value) cell.Value { return decimal(v, int(min(l.Scale, 100))) }
	case *format.UUIDType:
		return func(v parquet.Value) cell.Value {
			b := v.ByteArray()
			return cell.Value{Text: fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), Type: cell.Text}
		}
	case *format.Float16Type:
		return func(v parquet.Value) cell.Value {
			return cell.OfFloat(float64(float16.Frombits(binary.LittleEndian.Uint16(v.ByteArray())).Float32()), 32)
		}
	case *format.IntType:
		if !l.IsSigned {
			return func(v parquet.Value) cell.Value {
				return cell.OfNumber(strconv.FormatUint(v.Uint64()&(1<<l.BitWidth-1), 10))
			}
		}
	}
	if unit != 0 {
		return durations(unit)
	}
	return plain
}

func durations(unit time.Duration) func(parquet.Value) cell.Value {
	return func(v parquet.Value) cell.Value { return cell.OfDuration(time.Duration(wholeOf(v)) * unit) }
}

func wholeOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func plain(v parquet.Value) cell.Value {
	switch v.Kind() {
	case parquet.Boolean:
		return cell.OfBool(v.Boolean())
	case parquet.Int32, parquet.Int64:
		return cell.OfNumber(strconv.FormatInt(wholeOf(v), 10))
	case parquet.Float:
		return cell.OfFloat(float64(v.Float()), 32)
	case parquet.Double:
		return cell.OfFloat(v.Double(), 64)
	case parquet.Int96: // Spark's timestamp: nanoseconds, and then the Julian day
		const julian1970 = 2440588
		words := v.Int96()
		return cell.OfTime(time.Unix((int64(words[2])-julian1970)*secondsOfDay, words.Int64()).UTC(), cell.DateTime)
	}
	return cell.OfBytes(v.ByteArray())
}

// decimal keeps every digit. As bytes, its whole number is big-endian in two's complement.
func decimal(v parquet.Value, scale int) cell.Value {
	whole := big.NewInt(wholeOf(v))
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		raw := v.ByteArray()
		if whole.SetBytes(raw); len(raw) > 0 && raw[0] >= 0x80 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
	}
	return cell.OfNumber(new(big.Rat).SetFrac(whole, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale))
}
