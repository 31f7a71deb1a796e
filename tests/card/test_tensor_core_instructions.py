"""The instructions with which a warp loads and multiplies small matrices."""

import ctypes

import numpy as np
import pytest

from card.ptx_kernels import HEADER, launch, to_bits

pytestmark = pytest.mark.gpu

OPCODES = {"ldmatrix", "stmatrix", "mma", "cp", "griddepcontrol"}
LANES, WORDS = 32, 16  # a lane gets that many words, and gives as many back
GROUP, MEMBER = np.divmod(np.arange(LANES), 4)


@pytest.fixture
def hopper_header(card):
    if card.capability < (9, 0):
        pytest.skip("needs a GPU of capability 9.0 or later")
    return HEADER.replace("sm_80", "sm_90")


def run_warp(card, body, words, header=HEADER):
    """The body finds a lane's words in %w0 on and at %mine, and leaves its results in %w0 on."""
    loads, stores = (
        "".join(form.format(register=f"%w{n}", place=f"[%mine+{4 * n}]") for n in range(WORDS))
        for form in ("ld.global.b32 {register}, {place};", "st.global.b32 {place}, {register};")
    )
    text = f"""{header}.shared .align 16 .b8 rows[{16 * LANES}];
    .visible .entry test(.param .u64 words) {{
        .reg .b64 %mine; .reg .b32 %w<{WORDS}>, %lane, %row; .reg .pred %p;
        mov.u32 %lane, %tid.x; mov.u32 %row, rows; mad.lo.u32 %row, %lane, 16, %row;
        ld.param.u64 %mine, [words]; mad.wide.u32 %mine, %lane, {4 * WORDS}, %mine;
        {loads} {body} {stores} ret;
    }}"""
    given = card.upload(np.pad(words, [(0, 0), (0, WORDS - words.shape[1])]), "u4")
    launch(card, text, [ctypes.c_uint64(given)], (1, 1, 1), (LANES, 1, 1))
    return card.download(given, (LANES, WORDS), "u4")


def registers(first, count):
    return "{" + ", ".join(f"%w{first + number}" for number in range(count)) + "}"


def fragment(matrix, kind, row, part):
    """Return one register of each lane, whose group holds eight rows from this one on."""
    if kind in ("tf32", "f32"):
        return to_bits(matrix[row + GROUP, 4 * part + MEMBER], "f32")
    columns = 8 * part + 2 * MEMBER
    low, high = (to_bits(matrix[row + GROUP, columns + half], kind) for half in (0, 1))
    return low | high << np.uint64(16)


def sums(matrix, kind):
    if kind == "f16":
        return [fragment(matrix, kind, row, 0) for row in (0, 8)]
    places = [(row, half) for row in (0, 8) for half in (0, 1)]
    return [to_bits(matrix[row + GROUP, 2 * MEMBER + half], "f32") for row, half in places]


@pytest.mark.parametrize(
    ("depth", "kind", "sum_kind"),
    [
        (16, "f16", "f32"),
        (16, "f16", "f16"),
        (8, "f16", "f32"),
        (16, "bf16", "f32"),
        (8, "tf32", "f32"),
        (4, "tf32", "f32"),
    ],
)
def test_a_product_of_tiles(card, depth, kind, sum_kind):
    # Small whole numbers, since the manual leaves the order and the rounding of the sums open.
    generator = np.random.default_rng(depth)
    a, b, c = (
        generator.integers(-7, 8, shape) * 1.0 for shape in [(16, depth), (8, depth), (16, 8)]
    )
    parts = range(depth // (4 if kind == "tf32" else 8))
    of_a = [fragment(a, kind, row, part) for part in parts for row in (0, 8)]
    of_b = [fragment(b, kind, 0, part) for part in parts]
    of_c = sums(c, sum_kind)
    result = registers(0, len(of_c))
    operands = registers(len(of_c), len(of_a)), registers(len(of_c) + len(of_a), len(of_b))
    body = (
        f"mma.sync.aligned.m16n8k{depth}.row.col.{sum_kind}.{kind}.{kind}.{sum_kind} "
        f"{result}, {', '.join(operands)}, {result};"
    )
    came = run_warp(card, body, np.stack([*of_c, *of_a, *of_b], axis=1))
    values = came[:, : len(of_c)].copy().view("f2" if sum_kind == "f16" else "f4")
    wanted = np.stack(sums(a @ b.T + c, sum_kind), axis=1).astype("u4").view(values.dtype)
    assert values.tolist() == wanted.tolist()


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("transposition", ["", ".trans"])
def test_loading_matrices(card, count, transposition):
    rows = np.random.default_rng(count).integers(0, 1 << 16, (LANES, 8), "u2")
    body = f"""st.shared.v4.b32 [%row], {registers(0, 4)}; bar.sync 0;
        ldmatrix.sync.aligned.m8n8.x{count}{transposition}.shared.b16
            {registers(0, count)}, [%row];"""
    matrices = rows.reshape(4, 8, 8)[:count]
    if transposition:
        matrices = matrices.swapaxes(1, 2)
    wanted = np.ascontiguousarray(matrices).view("u4").reshape(count, LANES).T
    assert run_warp(card, body, rows.view("u4"))[:, :count].tolist() == wanted.tolist()


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("transposition", ["", ".trans"])
def test_storing_matrices(card, hopper_header, count, transposition):
    words = np.random.default_rng(count).integers(0, 1 << 32, (LANES, 8), "u4")
    body = f"""st.shared.v4.b32 [%row], {registers(4, 4)}; bar.sync 0;
        stmatrix.sync.aligned.m8n8.x{count}{transposition}.shared.b16 [%row], {registers(0, count)};
        bar.sync 0; ld.shared.v4.b32 {registers(0, 4)}, [%row];"""
    matrices = words[:, :count].T.copy().view("u2").reshape(count, 8, 8)
    if transposition:
        matrices = matrices.swapaxes(1, 2)
    wanted = words[:, 4:].copy()  # the rows that no lane names stay as they were
    wanted[: 8 * count] = np.ascontiguousarray(matrices).view("u4").reshape(-1, 4)
    assert run_warp(card, body, words, hopper_header)[:, :4].tolist() == wanted.tolist()


def test_a_kernel_that_depends_on_no_other_goes_on_at_once(card, hopper_header):
    words = np.random.default_rng(0).integers(0, 1 << 31, (LANES, 1), "u4")
    body = "griddepcontrol.wait; add.u32 %w0, %w0, 1; griddepcontrol.launch_dependents;"
    assert run_warp(card, body, words, hopper_header)[:, :1].tolist() == (words + 1).tolist()


@pytest.mark.parametrize(
    ("sizes", "copied", "filled"),
    [("4", 4, 4), ("16", 16, 16), ("16, 6", 6, 16), ("8, 0", 0, 8), ("16, %p", 0, 16)],
)
def test_a_copy_to_shared_memory_fills_what_it_does_not_read_with_zeros(
    card, sizes, copied, filled
):
    words = np.random.default_rng(0).integers(1, 1 << 32, (LANES, 8), "u4")
    body = f"""st.shared.v4.b32 [%row], {registers(4, 4)}; setp.eq.u32 %p, 0, 0;
        cp.async.ca.shared.global [%row], [%mine], {sizes};
        cp.async.commit_group; cp.async.wait_group 0; ld.shared.v4.b32 {registers(0, 4)}, [%row];"""
    source, wanted = np.split(words.view("u1").copy(), 2, axis=1)
    wanted[:, :filled] = 0
    wanted[:, :copied] = source[:, :copied]
    assert run_warp(card, body, words)[:, :4].tolist() == wanted.copy().view("u4").tolist()
