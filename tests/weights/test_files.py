import jax
import numpy as np
import pytest
import safetensors.numpy
import scipy.io

import tcoot_jax as tj
from tcoot_jax.trackers.network import Network, score
from tcoot_jax.weights import files

SEARCH = np.random.RandomState(0).randint(0, 256, (255, 255, 3)).astype(np.float32)
EXEMPLAR = SEARCH[64:191, 64:191]


@jax.jit
def scores(weights):
    features = (
        Network(weights.backbone).apply(weights.variables, each[None])[0]
        for each in (EXEMPLAR, SEARCH)
    )
    return score(weights.variables, *features)


def test_a_file_without_metadata_gives_its_reference_scores(shared):
    found = scores(files.load(shared / "siamfc-starter.safetensors"))
    np.testing.assert_allclose(
        [found[8, 8], found[0, 0], found[3, 12]], [10.723, 8.478, 9.077], atol=2e-3
    )


@pytest.mark.parametrize("backbone", files.SHIPPED)
def test_shipped_weights_round_trip(tmp_path, backbone):
    weights = files.load(backbone)
    files.save(weights, tmp_path / "copy.safetensors")
    copy = files.load(tmp_path / "copy.safetensors")
    assert copy.backbone == backbone
    jax.tree.map(np.testing.assert_array_equal, copy, weights)


@pytest.mark.parametrize(
    ("changes", "metadata", "message"),
    [
        ({"bn2.mean": None}, {}, "bn2.mean is missing"),
        ({"conv5.bias": np.zeros(7)}, {}, r"conv5.bias has the shape \(7,\)"),
        ({"score_bias": np.array(np.nan)}, {}, "not finite"),
        ({}, {"backbone": "light"}, "has the shape"),
        ({}, {"backbone": "resnet"}, "unknown backbone"),
        ({}, {"format_version": "2"}, "newer"),
    ],
)
def test_bad_weights_are_an_error(tmp_path, changes, metadata, message):
    tensors = safetensors.numpy.load_file(files.SHIPPED["alexnet"]) | changes
    kept = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    safetensors.numpy.save_file(kept, tmp_path / "bad.safetensors", metadata or None)
    with pytest.raises(tj.InputError, match=message):
        files.load(tmp_path / "bad.safetensors")


@pytest.mark.parametrize("name", ["text.safetensors", "text.mat", "text.pth", "missing"])
def test_other_files_are_an_error(tmp_path, name):
    if name != "missing":
        (tmp_path / name).write_text("not weights " * 20)
    with pytest.raises(tj.InputError, match=name):
        files.load(tmp_path / name)


@pytest.mark.parametrize("old_names", [False, True])
def test_pytorch_checkpoints_give_pytorchs_scores(tmp_path, old_names):
    torch = pytest.importorskip("torch")
    from eval.torch_siamfc import TorchSiamFC

    torch.manual_seed(0)
    peer = TorchSiamFC().eval()
    with torch.no_grad():
        for name, tensor in peer.state_dict().items():
            if tensor.ndim == 1:
                tensor.uniform_(*((0.5, 2) if name.endswith("var") else (-1, 1)))
        wanted = peer(
            *(torch.from_numpy(each.copy()).permute(2, 0, 1)[None] for each in (EXEMPLAR, SEARCH))
        )[0]
    flat = torch.nn.Sequential(*(layer for stage in peer.backbone for layer in stage))
    torch.save(
        flat.state_dict(prefix="feature.") if old_names else peer.state_dict(),
        tmp_path / "model.pth",
    )
    found = scores(files.load(tmp_path / "model.pth"))
    np.testing.assert_allclose(found, wanted, atol=0.01 * float(wanted.std()))


def test_matconvnet_checkpoints_give_the_same_scores(tmp_path):
    weights = files.load("alexnet")
    params, statistics = weights.variables["params"], weights.variables["batch_stats"]
    stored = {"adjust_f": 4e-3, "adjust_b": params["score_bias"]}
    stored |= {
        "conv5f": params["conv5"]["kernel"] / 2,
        "conv5b": params["conv5"]["bias"][:, None] / 2,
    }
    for number in range(1, 5):
        norm, moments = params[f"bn{number}"], statistics[f"bn{number}"]
        bias = np.linspace(-3, 3, len(norm["bias"]))
        stored |= {
            f"conv{number}f": params[f"conv{number}"]["kernel"],
            f"conv{number}b": bias[:, None],
            f"bn{number}m": norm["scale"][:, None],
            f"bn{number}b": norm["bias"][:, None],
            f"bn{number}x": np.stack([moments["mean"] + bias, np.sqrt(moments["var"] + 1e-6)], 1),
        }
    records = np.array(list(stored.items()), [("name", object), ("value", object)])
    scipy.io.savemat(tmp_path / "net.mat", {"net": {"params": records}})
    np.testing.assert_allclose(scores(files.load(tmp_path / "net.mat")), scores(weights), atol=1e-2)
