"""Names the cause of a failure: from a log, or in doctor/ from this machine.

For a log, scan.py finds the clues of rulebook.py, situation.py works out the facts that they give,
and log.py applies the rules to those.
"""
