"""The main job of each of three packages from PyPI. `python jobs.py JOB FILE` saves its results."""

import pickle
import sys
from pathlib import Path

import numpy as np

INT32 = 2  # In the schema's TensorType.


def recording():
    """Chirps over a chord, in a WAV file."""
    import soundfile

    at = np.arange(48_000 * 9) / 48_000
    chord = sum(np.sin(2 * np.pi * hertz * at) for hertz in (262, 330, 392)) * (at % 3 < 2)
    chirps = np.sin(2 * np.pi * (2500 + 4000 * (at % 0.25)) * (at % 0.25))
    soundfile.write("sound.wav", (chord + chirps) / 5, 48_000)
    return "sound.wav"


def basic_pitch():
    from basic_pitch.inference import predict

    outputs, _, notes = predict(recording())
    return {**outputs, "pitches": np.array(sorted(note[2] for note in notes))}


def birdnet():
    from birdnetlib import Recording
    from birdnetlib.analyzer import Analyzer

    analyzer = Analyzer()
    heard = Recording(analyzer, recording(), min_conf=0.01)
    heard.analyze()
    found = {"scores": np.array([analyzer.predict(chunk)[0] for chunk in heard.chunks])}
    return found | {"species": np.array([each["scientific_name"] for each in heard.detections])}


def birdnet_embeddings():
    from birdnetlib import Recording
    from birdnetlib.analyzer import Analyzer

    heard = Recording(Analyzer(), recording())
    heard.extract_embeddings()
    return {"embeddings": np.array([each["embeddings"] for each in heard.embeddings])}


def quantizer():
    from ai_edge_quantizer import quantizer, recipe
    from ai_edge_quantizer.utils import tfl_flatbuffer_utils, tfl_interpreter_utils

    model = sys.argv[3]
    samples = tfl_interpreter_utils.create_random_normal_input_data(model, num_samples=4)
    job = quantizer.Quantizer(model, recipe.static_wi8_ai8())
    made = job.quantize(job.calibrate(samples)).quantized_model
    errors = job.validate(samples).get_all_tensor_results()
    ordered = [np.atleast_1d(_number(errors[name])) for name in sorted(errors)]
    return {
        **_quantization(tfl_flatbuffer_utils.read_model(made)),
        "errors": np.concatenate(ordered),
    }


def _quantization(model):
    """A model's numbers. Scales and biases follow float results, whose last bits may differ."""
    found = {"log scales": [], "zero points": [], "weights": [], "biases": []}
    for tensor in model.subgraphs[0].tensors:
        if tensor.quantization is None or tensor.quantization.scale is None:
            continue
        scales, data = tensor.quantization.scale, model.buffers[tensor.buffer].data
        found["log scales"].append(np.log(scales))
        found["zero points"].append(tensor.quantization.zeroPoint)
        if data is not None and tensor.type == INT32:
            found["biases"].append(np.frombuffer(data, np.int32) * scales)
        elif data is not None:
            found["weights"].append(np.frombuffer(data, np.int8))
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _number(result):
    return list(result.values()) if isinstance(result, dict) else result


if __name__ == "__main__":
    results = globals()[sys.argv[1]]()
    used = {name for name in sys.modules if name.endswith(("._native", "interpreter_wrapper"))}
    Path(sys.argv[2]).write_bytes(pickle.dumps(({k: v.tolist() for k, v in results.items()}, used)))
