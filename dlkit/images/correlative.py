"""Real correlative microscopy, downloaded on request. Nothing else in dlkit uses the network."""

from pathlib import Path

from dlkit.core.arrays import Array
from dlkit.core.progress import progress
from dlkit.images.files import read_image

COMMIT = "d4cb80fbad0f5c177c52542cfb7534bbfad1c708"
URL = f"https://raw.githubusercontent.com/Rickmic/Deep_CLEM/{COMMIT}/data/"
SHA256 = {
    "EM_raw/s6_ds.png": "e08385ea344def882f441036d52edcaefefacce67e8b6d97e0dbbcdb4d8be456",
    "EM_raw/s7_ds.png": "7413cb0eb6a00f71497cdbaa214079db3f6681549c9653be896b2998ecdf25f5",
    "EM_raw/s8_ds.png": "e1c478ef85ebfbb59c4aba16bc2a29193bd5ac8b70320355bdae0a46c2fce81e",
    "EM_raw/s9_ds.png": "effac8b8d2a227c7ca4a03ad2e33eb06e68d50ec5f04c2c1f61ef5dfa4030af4",
    "FM_raw/s6_ds.png": "0fc771d5c479535b41e692aeda9b4ff24460676b8f52b4b18a63526d77955892",
    "FM_raw/s7_ds.png": "8dab8adeb2070594f7516bbd1c7c514bbbc38d23ecc8095f0ce09c2907f52425",
    "FM_raw/s8_ds.png": "d00ee26def6d9f5a00d7fb04d7643546d96b501627df969ff06e5a085ea755e8",
    "FM_raw/s9_ds.png": "979ea145de99b2ea09b88ab7a2181495b0d6e83fa32d2b30290593172e86b972",
}


def fetch_correlative_pairs(folder: str | Path | None = None) -> tuple[list[Array], list[Array]]:
    """Four serial sections: their electron micrographs, and their chromatin in fluorescence.

    Each image is about 954 x 1280, in [0, 1], and each pair is already aligned. The sections show
    the same cells. The first call downloads eight files into `folder` (by default your cache
    folder) and checks their hashes; later calls work offline.

    From github.com/Rickmic/Deep_CLEM, (c) 2020 Rick Seifert, under the MIT licence.
    Please cite Seifert et al., F1000Research 9:1275.
    """
    import pooch  # here, because it would slow every `import dlkit`

    store = pooch.create(folder or pooch.os_cache("dlkit") / "deepclem", URL, registry=SHA256)
    images = [
        read_image(store.fetch(name)) for name in progress(SHA256, len(SHA256), "downloading")
    ]
    return images[: len(images) // 2], images[len(images) // 2 :]
