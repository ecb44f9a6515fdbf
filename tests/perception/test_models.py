import numpy as np
import open_clip
import pytest
import torch

from keyplan.core.errors import KeyplanError
from keyplan.perception import colors, hub, masks
from keyplan.perception.clip import load_clip
from keyplan.perception.crops import crop
from keyplan.perception.models import device, precision
from keyplan.perception.sam import load_segmenter
from keyplan.simulation.items import COLORS
from tests.perception.tables import BLUE, RED, Table


@pytest.mark.parametrize("word", COLORS)
def test_colours_keep_their_names_under_a_cast(word):
    light = np.array([1.0, 0.9, 0.78])
    seen = COLORS[word] * light * colors.white_balance(225 * light)
    assert colors.name(seen) == word
    assert max(COLORS, key=lambda other: colors.match(other, seen)) == word


def test_colour_words_are_read_as_people_use_them():
    tape, sticker, pine, ebony = (238, 70, 85), (171, 34, 38), (160, 129, 84), (25, 7, 1)
    assert colors.match("red", tape) > colors.match("pink", tape) > 0.5 > colors.match("pink", sticker)
    assert colors.match("Pale", pine) > 0.5 > colors.match("light-coloured", ebony)
    assert colors.match("navy", (20, 30, 90)) > colors.match("navy", (120, 170, 240))
    assert colors.match("gray", (128, 128, 128)) == 1
    assert not any(map(colors.is_color, [None, "", "banana", "red cube"]))


def test_clip_tells_crops_apart(perceiver):
    frame = Table(RED, BLUE).frame()
    scene, clip = perceiver.perceive(frame), load_clip()
    images = clip.images([crop(frame, scene, thing) for thing in scene.objects])
    assert np.linalg.norm(images, axis=1) == pytest.approx(1, abs=1e-3)
    assert (images @ clip.texts(["a red cube", "a blue cube", "a rope"]).T).argmax(axis=1).tolist() == [0, 1]


def test_clip_agrees_with_its_library_and_ignores_the_patches_left_out():
    clip, (rgb, noise) = load_clip(), np.random.default_rng(0).integers(256, size=(2, 224, 224, 3), dtype=np.uint8)
    rgb[40:150, 60:200] = 200, 30, 30
    pixels = ((rgb / 255 - open_clip.OPENAI_DATASET_MEAN) / open_clip.OPENAI_DATASET_STD).transpose(2, 0, 1)
    theirs = clip._model.encode_image(torch.tensor(pixels[None]).to(device(), precision()), normalize=True)
    assert clip.images([rgb])[0] @ theirs[0].float().cpu().numpy() > 0.99
    kept = np.indices((7, 7))[0] < 5
    first, second = clip.images([rgb, np.vstack([rgb[:160], noise[160:]])], [kept, kept])
    assert first @ second > 0.9999


def test_sam_outlines_what_a_box_holds():
    shot = Table(RED, BLUE).shot()
    uv = masks.pixels(shot.ids == 1)
    mask = load_segmenter().study(shot.rgb)(np.array([uv.min(axis=0) - 3, uv.max(axis=0) + 3]))
    assert masks.overlap(mask, shot.ids == 1) > 0.8


def test_cached_models_need_no_network_and_a_failed_download_says_so(monkeypatch):
    def unplugged(*_):
        raise OSError

    hub.download_models()
    monkeypatch.setattr(hub, "hf_hub_download", unplugged)
    assert all((hub.model_folder(*model) / "model.safetensors").is_file() for model in (hub.SAM, hub.DINO))
    with pytest.raises(KeyplanError, match=r"Could not download absent\.bin"):
        hub.model_folder(hub.SAM[0], ["absent.bin"])


def test_a_users_own_checkpoint_is_loaded_or_refused(monkeypatch, tmp_path):
    """With a small untrained network of the same design, as the official files are too large for a test."""
    import segment_anything
    from segment_anything.build_sam import _build_sam

    def small():
        return _build_sam(encoder_embed_dim=768, encoder_depth=0, encoder_num_heads=1, encoder_global_attn_indexes=[])

    monkeypatch.setitem(segment_anything.sam_model_registry, "vit_b", small)
    monkeypatch.setenv("KEYPLAN_SAM_CHECKPOINT", str(tmp_path / "sam.pth"))
    with pytest.raises(KeyplanError, match="KEYPLAN_SAM_CHECKPOINT"):
        load_segmenter()
    torch.save(small().state_dict(), tmp_path / "sam.pth")
    mask = load_segmenter().study(np.zeros((48, 64, 3), np.uint8))(np.array([[5.0, 5], [30, 30]]))
    assert (mask.shape, mask.dtype) == ((48, 64), bool)
