"""The loops of `linalg`'s named products, convolutions and poolings.

An op's loops are written as in `einsum`: a word for each operand, with a letter for each of its
dimensions. The last word is the output's, and the loops that it lacks are reduced.
"""

from collections.abc import Sequence

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

PRODUCTS = {
    "dot": "k k -",
    "matvec": "mk k m",
    "vecmat": "k kn n",
    "matmul": "mk kn mn",
    "matmul_transpose_a": "km kn mn",
    "matmul_transpose_b": "mk nk mn",
    "batch_matvec": "bmk bk bm",
    "batch_vecmat": "bk bkn bn",
    "batch_matmul": "bmk bkn bmn",
    "batch_matmul_transpose_a": "bkm bkn bmn",
    "batch_matmul_transpose_b": "bmk bnk bmn",
    "batch_reduce_matmul": "bmk bkn mn",
}
_SPATIAL = "dhw"
"""The letters of the spatial dimensions, along which the kernel moves over the image."""
_CONVOLUTIONS = (
    "1d_ncw_fcw 1d_nwc_wcf 2d_nchw_fchw 2d_nhwc_hwcf 2d_nhwc_fhwc 2d_ngchw_fgchw 2d_ngchw_gfchw "
    "2d_nhwgc_gfhwc 3d_ncdhw_fcdhw 3d_ndhwc_dhwcf"
)
_DEPTHWISE = (
    "1d_ncw_cw 1d_nwc_wc 1d_nwc_wcm 2d_nchw_chw 2d_nhwc_hwc 2d_nhwc_hwcm 3d_ncdhw_cdhw "
    "3d_ndhwc_dhwc 3d_ndhwc_dhwcm"
)
_POOLINGS = (
    "ncw_sum ncw_max nchw_sum nchw_max nwc_sum nwc_max nwc_min nwc_max_unsigned nwc_min_unsigned "
    "nhwc_sum nhwc_max nhwc_min nhwc_max_unsigned nhwc_min_unsigned ndhwc_sum ndhwc_max ndhwc_min"
)


def _windows() -> dict[str, str]:
    """Return the loops of each convolution and pooling, whose name spells its layouts."""
    found = {f"conv_{rank}d": " ".join([_SPATIAL[-rank:]] * 3) for rank in (1, 2, 3)}
    for name in _CONVOLUTIONS.split():
        _, image, kernel = name.split("_")
        found[f"conv_{name}"] = f"{image} {kernel} {image.replace('c', 'f')}"
    for name in _DEPTHWISE.split():
        _, image, kernel = name.split("_")
        found[f"depthwise_conv_{name}"] = f"{image} {kernel} {image}{'m' * ('m' in kernel)}"
    for name in _POOLINGS.split():
        image = name.partition("_")[0]
        found[f"pooling_{name}"] = f"{image} {image.strip('nc')} {image}"
    return found


WINDOWS = _windows()


def product_maps(words: str) -> list[AffineMap]:
    """Return a product's indexing maps. The loops keep MLIR's order, as given maps do."""
    loops = [letter for letter in "bmnk" if letter in words]
    positions = ([loops.index(letter) for letter in word.strip("-")] for word in words.split())
    return [AffineMap(len(loops), 0, tuple(map(AffineDimExpr, position))) for position in positions]


def spatial_rank(words: str) -> int:
    """Return along how many dimensions the window of a convolution or a pooling moves."""
    return sum(letter in words for letter in _SPATIAL)


def window_maps(words: str, strides: Sequence[int], dilations: Sequence[int]) -> list[AffineMap]:
    """Return the indexing maps of the image, the kernel and the output of a windowed op."""
    image, kernel, output = words.split()
    taps = "".join(letter.upper() if letter in _SPATIAL else letter for letter in kernel)
    loops = {letter: AffineDimExpr(n) for n, letter in enumerate(dict.fromkeys(output + taps))}
    in_image: dict[str, AffineExpr] = dict(loops)
    spatial = (letter for letter in _SPATIAL if letter in image)
    for letter, stride, dilation in zip(spatial, strides, dilations, strict=True):
        in_image[letter] = loops[letter] * stride + loops[letter.upper()] * dilation
    sides = ((in_image, image), (loops, taps), (loops, output))
    return [AffineMap(len(loops), 0, tuple(at[letter] for letter in word)) for at, word in sides]
