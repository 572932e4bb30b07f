"""Runs ONNX files for the tests.

Each line of standard input is a JSON object with a file's path and its inputs, in which null is NaN.
Each line of standard output answers one, with the first output's name, shape and values and the others' values, or with an error.
It is an error too if no rows of input do not give no rows of output.
"""
import json
import sys

import numpy
import onnxruntime

TYPES = {"tensor(double)": numpy.float64, "tensor(float)": numpy.float32, "tensor(string)": object}


def run(path, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feeds = {}
    for wanted in session.get_inputs():
        given = inputs.pop(wanted.name)
        feeds[wanted.name] = numpy.array(given["texts"] or given["numbers"], TYPES[wanted.type]).reshape(given["shape"])
    if inputs:
        raise ValueError(f"the file lacks the inputs {list(inputs)}")
    output, *others = session.run(None, feeds)
    empty = session.run(None, {name: feed[:0] for name, feed in feeds.items()})
    if [each.shape for each in empty] != [each[:0].shape for each in (output, *others)]:
        raise ValueError(f"no rows give the shapes {[each.shape for each in empty]}")
    return {
        "name": session.get_outputs()[0].name,
        "shape": output.shape,
        "values": output.ravel().tolist(),
        **{named.name: other.ravel().tolist() for named, other in zip(session.get_outputs()[1:], others)},
        "metadata": session.get_modelmeta().custom_metadata_map,
    }


for line in sys.stdin.buffer:
    try:
        answer = json.dumps(run(**json.loads(line)), allow_nan=False)
    except Exception as error:
        answer = json.dumps({"error": repr(error)})
    print(answer, flush=True)
