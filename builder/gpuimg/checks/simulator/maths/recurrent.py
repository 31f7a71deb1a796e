"""Computes cuDNN's RNNs, by the equations under cudnnRNNMode_t in its manual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpuimg.checks.simulator.maths.arrays import Array, UncomputableError, widened
from gpuimg.checks.simulator.maths.layer_functions import sigmoid

# From cudnnRNNDataLayout_t. The third has the steps first, and is padded.
_PACKED = 1
_BATCH_FIRST = 2
_MOST_PASSES = 100
_MOST_FINISHED = 4  # of those that have had their backward pass, and may have another


class Gate(NamedTuple):
    """Holds the weights by which the input, or the last output, goes into one gate."""

    matrix: Array | None  # None where the input goes in as it is
    bias: Array | None


class Network(NamedTuple):
    """Holds an RNN's settings and weights."""

    cell: int  # a cudnnRNNMode_t
    directions: int
    dropout: float
    # For each layer and direction, the gates of the input and then those of the last output.
    gates: list[list[Gate]]


class States(NamedTuple):
    """Holds the states of each layer and direction. One that is not given is zero."""

    hidden: Array | None
    cell: Array | None


class Sequences(NamedTuple):
    """Holds a batch of sequences in one of cuDNN's layouts."""

    rows: Array
    layout: int
    lengths: Sequence[int]
    longest: int
    padding: float

    @property
    def is_present(self) -> Array:
        """Return whether each member of the batch has each step."""
        return np.arange(self.longest)[:, None] < np.array(self.lengths)

    def read(self) -> Array:
        """Return the values by step and member, with zeros where a sequence has ended."""
        values = np.zeros((*self.is_present.shape, self.rows.shape[1]), self.rows.dtype)
        is_packed = self.layout == _PACKED
        values[self.is_present] = self.rows if is_packed else self._by_step()[self.is_present]
        return widened(values)

    def write(self, values: Array) -> None:
        """Store values that are as `read` gives them."""
        if self.layout == _PACKED:
            self.rows[...] = values[self.is_present]
        else:
            self._by_step()[...] = np.where(self.is_present[..., None], values, self.padding)

    def _by_step(self) -> Array:
        if self.layout == _BATCH_FIRST:
            return self.rows.reshape(len(self.lengths), self.longest, -1).swapaxes(0, 1)
        return self.rows.reshape(self.longest, len(self.lengths), -1)


# A cell takes each gate's sum from the input, its sum from the last output, and the two states.
# It returns the new states, and a function that turns their gradients into those of its arguments.
_Back = Callable[[Array, Array], tuple[Array, Array, Array, Array]]
_Stepped = tuple[Array, Array, _Back]


def _relu_cell(new: Array, old: Array, hidden: Array, cell: Array) -> _Stepped:
    output = np.maximum(new[0] + old[0], 0)
    return output, cell, _back_through(output > 0)


def _tanh_cell(new: Array, old: Array, hidden: Array, cell: Array) -> _Stepped:
    output = np.tanh(new[0] + old[0])
    return output, cell, _back_through(1 - output**2)


def _back_through(slope: Array) -> _Back:
    def back(d_output: Array, d_cell: Array) -> tuple[Array, Array, Array, Array]:
        d_sums = (d_output * slope)[None]
        return d_sums, d_sums, np.zeros_like(d_output), d_cell

    return back


def _lstm_cell(new: Array, old: Array, hidden: Array, cell: Array) -> _Stepped:
    sums = new + old
    entering, kept, shown = sigmoid(sums[[0, 1, 3]])
    candidate = np.tanh(sums[2])
    new_cell = kept * cell + entering * candidate
    squashed = np.tanh(new_cell)

    def back(d_output: Array, d_cell: Array) -> tuple[Array, Array, Array, Array]:
        d_cell = d_cell + d_output * shown * (1 - squashed**2)
        d_sums = np.stack(
            [
                d_cell * candidate * entering * (1 - entering),
                d_cell * cell * kept * (1 - kept),
                d_cell * entering * (1 - candidate**2),
                d_output * squashed * shown * (1 - shown),
            ]
        )
        return d_sums, d_sums, np.zeros_like(d_output), d_cell * kept

    return shown * squashed, new_cell, back


def _gru_cell(new: Array, old: Array, hidden: Array, cell: Array) -> _Stepped:
    reset, kept = sigmoid(new[:2] + old[:2])
    candidate = np.tanh(new[2] + reset * old[2])

    def back(d_output: Array, d_cell: Array) -> tuple[Array, Array, Array, Array]:
        d_candidate = d_output * (1 - kept) * (1 - candidate**2)
        d_reset = d_candidate * old[2] * reset * (1 - reset)
        d_kept = d_output * (hidden - candidate) * kept * (1 - kept)
        d_new = np.stack([d_reset, d_kept, d_candidate])
        d_old = np.stack([d_reset, d_kept, d_candidate * reset])
        return d_new, d_old, d_output * kept, d_cell

    return (1 - kept) * candidate + kept * hidden, cell, back


_CELLS = (_relu_cell, _tanh_cell, _lstm_cell, _gru_cell)


class _GateWeights:
    """Stacks the weights of all gates for one source, which is the input or the last output."""

    def __init__(self, gates: Sequence[Gate], source_size: int) -> None:
        identity = np.eye(source_size, dtype=np.float32)
        matrices = [identity if gate.matrix is None else widened(gate.matrix) for gate in gates]
        self.matrices = np.stack(matrices)
        zeros = np.zeros(self.matrices.shape[1], np.float32)
        self.biases = np.stack([zeros if gate.bias is None else gate.bias for gate in gates])

    def sums(self, source: Array) -> Array:
        return np.asarray(source @ self.matrices.swapaxes(1, 2) + self.biases[:, None])

    def back(self, d_sums: Array) -> Array:
        return np.asarray((d_sums @ self.matrices).sum(0))


@dataclass
class _Sweep:
    """Runs one layer in one direction, and keeps what its backward pass needs."""

    cell: int
    x: Array
    is_present: Array
    is_reversed: bool
    steps: list[tuple[int, Array, _Back]] = field(default_factory=list)
    gradients: list[Gate] = field(default_factory=list)

    def _weights(self, gates: list[Gate], size: int) -> tuple[_GateWeights, _GateWeights]:
        half = len(gates) // 2
        return _GateWeights(gates[:half], self.x.shape[2]), _GateWeights(gates[half:], size)

    def forward(self, gates: list[Gate], hidden: Array, cell: Array) -> tuple[Array, Array, Array]:
        """Return the outputs and the two last states."""
        of_input, of_output = self._weights(gates, hidden.shape[1])
        outputs = np.zeros((len(self.x), *hidden.shape), hidden.dtype)
        for step in range(len(self.x))[:: -1 if self.is_reversed else 1]:
            sums = of_input.sums(self.x[step]), of_output.sums(hidden)
            new_hidden, new_cell, back = _CELLS[self.cell](*sums, hidden, cell)
            self.steps.append((step, hidden, back))
            is_present = self.is_present[step, :, None]
            outputs[step] = np.where(is_present, new_hidden, 0)
            hidden = np.where(is_present, new_hidden, hidden)
            cell = np.where(is_present, new_cell, cell)
        return outputs, hidden, cell

    def backward(
        self, gates: list[Gate], dy: Array, d_hidden: Array, d_cell: Array
    ) -> tuple[Array, Array, Array]:
        """Return the gradients of the inputs and of the two first states."""
        of_input, of_output = self._weights(gates, d_hidden.shape[1])
        dx = np.zeros_like(self.x)
        from_input = []
        from_output = []
        for step, hidden, back in reversed(self.steps):
            is_present = self.is_present[step, :, None]
            d_new, d_old, d_kept, d_old_cell = back(
                (dy[step] + d_hidden) * is_present, d_cell * is_present
            )
            dx[step] = of_input.back(d_new)
            d_hidden = np.where(is_present, d_kept + of_output.back(d_old), d_hidden)
            d_cell = np.where(is_present, d_old_cell, d_cell)
            from_input.append((d_new, self.x[step]))
            from_output.append((d_old, hidden))
        self.gradients = [*_gradients_of_gates(from_input), *_gradients_of_gates(from_output)]
        return dx, d_hidden, d_cell


def _gradients_of_gates(steps: list[tuple[Array, Array]]) -> list[Gate]:
    """Return them from each step's gradient of the sums, and the source of those sums."""
    d_sums = np.concatenate([d_sums for d_sums, _ in steps], axis=1)
    sources = np.concatenate([source for _, source in steps])
    return [Gate(d_sum.T @ sources, d_sum.sum(0)) for d_sum in d_sums]


class Rnns:
    """Computes the RNNs of one process.

    What cuDNN would keep in the caller's reserved memory is kept here, under that memory's address.
    """

    def __init__(self) -> None:
        self._reserved: dict[int, list[_Sweep]] = {}

    def run_rnn(
        self, network: Network, x: Sequences, first: States, y: Sequences, last: States, key: int
    ) -> None:
        """Compute cudnnRNNForward. The key is 0 for inference."""
        if key and network.dropout:
            raise UncomputableError("an RNN with dropout, whose random numbers are cuDNN's own")
        values = x.read()
        hidden, cell = _states(network, first, y, values.dtype)
        sweeps = []
        for layer in range(0, len(network.gates), network.directions):
            outputs = []
            for at in range(layer, layer + network.directions):
                sweeps.append(_Sweep(network.cell, values, x.is_present, is_reversed=at > layer))
                starts = hidden[at].copy(), cell[at].copy()
                output, hidden[at], cell[at] = sweeps[at].forward(network.gates[at], *starts)
                outputs.append(output)
            values = np.concatenate(outputs, axis=2)
        y.write(values)
        _store_states(last, hidden, cell)
        if key:
            self._keep(key, sweeps)

    def run_rnn_back(
        self, network: Network, dy: Sequences, last: States, dx: Sequences, first: States, key: int
    ) -> None:
        """Compute cudnnRNNBackwardData. The states are the gradients of the states."""
        sweeps = self._sweeps(key)
        values = dy.read()
        hidden, cell = _states(network, last, dy, values.dtype)
        for layer in reversed(range(0, len(network.gates), network.directions)):
            parts = np.split(values, network.directions, axis=2)
            values = np.zeros_like(sweeps[layer].x)
            for at, part in enumerate(parts, layer):
                arguments = network.gates[at], part, hidden[at], cell[at]
                by_input, hidden[at], cell[at] = sweeps[at].backward(*arguments)
                values += by_input
        dx._replace(padding=0).write(values)
        _store_states(first, hidden, cell)

    def add_rnn_gradients(self, gradients: Network, key: int) -> None:
        """Compute cudnnRNNBackwardWeights. The network's weights are their gradients."""
        for gates, sweep in zip(gradients.gates, self._sweeps(key), strict=True):
            for gate, computed in zip(gates, sweep.gradients, strict=True):
                for total, addition in zip(gate, computed, strict=True):
                    if total is not None:
                        total += addition

    def _keep(self, key: int, sweeps: list[_Sweep]) -> None:
        """The caller never says that it is done with a pass, so only the latest are kept."""
        self._reserved.pop(key, None)
        finished = [old for old, passes in self._reserved.items() if passes[0].gradients]
        for old in {*finished[:-_MOST_FINISHED], *list(self._reserved)[:-_MOST_PASSES]}:
            del self._reserved[old]
        self._reserved[key] = sweeps

    def _sweeps(self, key: int) -> list[_Sweep]:
        if key not in self._reserved:
            raise UncomputableError("an RNN's backward pass so long after its forward pass")
        return self._reserved[key]


def _states(network: Network, given: States, y: Sequences, type: np.dtype[np.generic]) -> Array:
    """Return a copy of both states."""
    size = y.rows.shape[1] // network.directions
    matrix = network.gates[0][-1].matrix
    if matrix is None or matrix.shape != (size, size):
        raise UncomputableError("an LSTM with a projection")
    states = np.zeros((2, len(network.gates), len(y.lengths), size), type)
    for state, values in zip(states, given, strict=True):
        if values is not None:
            state[...] = values
    return states


def _store_states(places: States, *states: Array) -> None:
    for place, state in zip(places, states, strict=True):
        if place is not None:
            place[...] = state
