package onnx

import "google.golang.org/protobuf/encoding/protowire"

// This file writes the few messages of onnx.proto that a model needs. The numbers of their fields are ONNX's.

// Opset 17 and version 8 of the format date from ONNX 1.12, so older runtimes open the file too.
const (
	formatVersion = 8
	opset         = 17
	mlDomain      = "ai.onnx.ml"
	mlOpset       = 2
)

// An elementType is a TensorProto.DataType.
type elementType int

const (
	typeFloat  elementType = 1
	typeInt64  elementType = 7
	typeString elementType = 8
	typeDouble elementType = 11
)

// A message is an encoded protocol buffer. Each method appends a field.
type message []byte

func (m message) bytes(field protowire.Number, contents []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), contents)
}

func (m message) text(field protowire.Number, texts ...string) message {
	for _, text := range texts {
		m = m.bytes(field, []byte(text))
	}
	return m
}

func (m message) ints(field protowire.Number, numbers ...int) message {
	for _, number := range numbers {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(number))
	}
	return m
}

// The fields of a GraphProto.
const graphNode, graphName, graphInitializer, graphInput, graphOutput = 1, 2, 5, 11, 12

// modelMessage returns a ModelProto with one entry of metadata.
func modelMessage(graph message, key, entry string) message {
	const irVersion, producerName, graphField, opsetImport, metadataProps = 1, 2, 7, 8, 14
	const domain, version = 1, 2
	const entryKey, entryValue = 1, 2
	return message{}.ints(irVersion, formatVersion).text(producerName, "mercer").
		bytes(graphField, graph.text(graphName, "mercer")).
		bytes(opsetImport, message{}.text(domain, "").ints(version, opset)).
		bytes(opsetImport, message{}.text(domain, mlDomain).ints(version, mlOpset)).
		bytes(metadataProps, message{}.text(entryKey, key).text(entryValue, entry))
}

// nodeMessage returns a NodeProto.
func nodeMessage(domain, op string, inputs []value, output value, attributes []attribute) message {
	const inputField, outputField, opType, attributeField, domainField = 1, 2, 4, 5, 7
	var m message
	for _, input := range inputs {
		m = m.text(inputField, string(input))
	}
	m = m.text(outputField, string(output)).text(opType, op).text(domainField, domain)
	for _, a := range attributes {
		m = m.bytes(attributeField, a)
	}
	return m
}

// tensorMessage returns a TensorProto. Its elements are little-endian.
func tensorMessage(name value, element elementType, shape []int, elements []byte) message {
	const dims, dataType, nameField, rawData = 1, 2, 8, 9
	return message{}.ints(dims, shape...).ints(dataType, int(element)).text(nameField, string(name)).
		bytes(rawData, elements)
}

// batchMessage returns the ValueInfoProto of any number of rows.
func batchMessage(name value, element elementType, rowShape []int) message {
	const nameField, typeField = 1, 2
	const tensorType, elemType, shapeField = 1, 1, 2
	const dim, dimValue, dimParam = 1, 1, 2
	shape := message{}.bytes(dim, message{}.text(dimParam, "N"))
	for _, length := range rowShape {
		shape = shape.bytes(dim, message{}.ints(dimValue, length))
	}
	tensor := message{}.ints(elemType, int(element)).bytes(shapeField, shape)
	return message{}.text(nameField, string(name)).bytes(typeField, message{}.bytes(tensorType, tensor))
}

// An attribute is an AttributeProto: a setting of an operator.
type attribute message

func namedAttribute(name string, kind int) message {
	const nameField, typeField = 1, 20
	return message{}.text(nameField, name).ints(typeField, kind)
}

func intAttribute(name string, number int) attribute {
	const kind, field = 2, 3
	return attribute(namedAttribute(name, kind).ints(field, number))
}

func intsAttribute(name string, numbers ...int) attribute {
	const kind, field = 7, 8
	return attribute(namedAttribute(name, kind).ints(field, numbers...))
}

func stringAttribute(name, text string) attribute {
	const kind, field = 3, 4
	return attribute(namedAttribute(name, kind).text(field, text))
}

func stringsAttribute(name string, texts []string) attribute {
	const kind, field = 8, 9
	return attribute(namedAttribute(name, kind).text(field, texts...))
}
