"""Translates the instructions that steer a thread, and those at which threads meet."""

from gpuimg.checks.simulator.ptx.operands import (
    PRED,
    U32,
    BranchTarget,
    Placed,
    Step,
    Translator,
    items_of,
)
from gpuimg.checks.simulator.ptx.syntax import Operand, Several, Symbol

# The lane that each kind of shuffle reads, and whether that lies within the thread's segment.
_SHUFFLES = {
    "up": ("lane - b", "source >= limit"),
    "down": ("lane + b", "source <= limit"),
    "bfly": ("lane ^ b", "source <= limit"),
    "idx": ("(lane & segment) | (b & ~segment)", "source <= limit"),
}
_VOTES = {
    "ballot": "met.ballot",
    "any": "met.ballot != 0",
    "all": "met.ballot == met.lanes",
    "uni": "met.ballot == 0 || met.ballot == met.lanes",
}
_BARRIER_RESULTS = {"popc": "met.yes", "or": "met.yes != 0", "and": "met.yes == met.threads"}


def _target(step: Step, operand: Operand) -> BranchTarget:
    found = step.names.find(operand.name) if isinstance(operand, Symbol) else None
    if not isinstance(found, BranchTarget):
        raise step.unknown()
    return found


def _jump(target: BranchTarget) -> str:
    return f"{'COUNT_TURN(); ' if target.is_behind else ''}goto {target.c_name};"


def _branch(step: Step) -> str:
    step.take("uni")
    return _jump(_target(step, step.operands[0]))


def _branch_by_index(step: Step) -> str:
    step.take("idx|uni")
    index, table = step.operands
    cases = [
        f"case {number}: {_jump(_target(step, Symbol(name)))}"
        for number, name in enumerate(_target(step, table).targets)
    ]
    fault = 'gpuimg_fault("it branched past the end of a table");'
    return f"switch ({step.read(index, U32)}) {{ {' '.join(cases)} }} {fault}"


def _call(step: Step) -> str:
    """Pass the address of each result and argument, which the caller has declared as .param."""
    step.take("uni")
    functions = [operand for operand in step.operands if not isinstance(operand, Several)]
    if len(functions) != 1 or not isinstance(functions[0], Symbol):
        raise step.unknown()
    arguments = ["thread"]
    for operand in step.operands:
        for item in operand.items if isinstance(operand, Several) else ():
            found = step.names.find(item.name) if isinstance(item, Symbol) else None
            if not isinstance(found, Placed):
                raise step.unknown()
            arguments.append(found.address)
    function = step.names.function(functions[0].name)
    return f"{function}({', '.join(arguments)}); if (thread->has_exited) goto end;"


def _return(step: Step) -> str:
    step.take("uni")
    return "goto end;"


def _barrier(step: Step) -> str:
    step.waits = True
    step.take("cta|aligned")
    if step.take("warp") and step.take("sync"):
        return f"gpuimg_meet_warp(thread, {step.read(step.operands[0], U32)}, 0, 0);"
    if step.take("sync"):
        return f"{_meet_block(step, step.operands, '0')};"
    if not step.take("red"):
        raise step.unknown()
    result, *which, vote = step.operands
    meeting = _meet_block(step, tuple(which), step.read(vote, PRED))
    value = _BARRIER_RESULTS[step.take("popc|or|and")]
    return f"struct tally met = {meeting}; {step.write(result, step.type, value)}"


def _meet_block(step: Step, operands: tuple[Operand, ...], vote: str) -> str:
    """The operands are the barrier's number and, if not all threads come, how many do."""
    barrier, *count = (step.read(operand, U32) for operand in operands)
    return f"gpuimg_meet_block(thread, {barrier}, {count[0] if count else 0}, {vote})"


def _shuffle(step: Step) -> str:
    step.waits = True
    if not step.take("sync"):
        raise step.unknown()
    results, *operands = step.operands
    value, b, c, mask = (step.read(operand, U32) for operand in operands)
    source, is_within = _SHUFFLES[step.take("|".join(_SHUFFLES))]
    statements = [
        f"int lane = lane_of(thread), b = {b} & 31, segment = {c} >> 8 & 31;",
        f"int limit = (lane & segment) | ({c} & 31 & ~segment), source = {source};",
        f"pred is_within = {is_within};",
        f"u32 got = gpuimg_meet_warp(thread, {mask}, {value}, is_within ? source : lane).value;",
    ]
    answers = [(U32, "got"), (PRED, "is_within")]
    for result, (type, answer) in zip(items_of(results), answers, strict=False):
        statements.append(step.write(result, type, answer))
    return " ".join(statements)


def _vote(step: Step) -> str:
    step.waits = True
    if not step.take("sync"):
        raise step.unknown()
    result, vote, mask = step.operands
    meeting = f"gpuimg_meet_warp(thread, {step.read(mask, U32)}, {step.read(vote, PRED)}, 0)"
    value = _VOTES[step.take("|".join(_VOTES))]
    return f"struct exchange met = {meeting}; {step.write(result, step.type, value)}"


def _active_lanes(step: Step) -> str:
    """The threads of a warp need not run together, and here they never do."""
    return step.write(step.operands[0], U32, "1u << lane_of(thread)")


def _order_launches(step: Step) -> str:
    """Launches never overlap here, so no kernel has to wait for another or to release it."""
    if not step.take("wait|launch_dependents"):
        raise step.unknown()
    return ""


INSTRUCTIONS: dict[str, Translator] = {
    "bra": _branch,
    "brx": _branch_by_index,
    "call": _call,
    "ret": _return,
    "exit": lambda _: "thread->has_exited = 1; goto end;",
    "trap": lambda _: 'gpuimg_fault("it ran the instruction trap");',
    "bar": _barrier,
    "barrier": _barrier,
    "shfl": _shuffle,
    "vote": _vote,
    "activemask": _active_lanes,
    "griddepcontrol": _order_launches,
}
