"""Translates a kernel's PTX into C, by the rules of NVIDIA's manual "Parallel Thread Execution".

    syntax.py         parses PTX
    operands.py       knows PTX's types, and what the names in a function stand for
    arithmetic.py     translates the instructions that calculate
    conversions.py    translates those that compare and convert
    accesses.py       translates those that reach memory
    threads.py        translates those that steer a thread, or let threads meet
    tensor_cores.py   translates those with which a warp multiplies matrices
    translation.py    has the table of all instructions, and writes a kernel's C

The C includes library/instructions.h. PTX may come from anybody's image, so none of its text
reaches the compiler as code: names are replaced, and numbers are parsed and written anew.
"""
