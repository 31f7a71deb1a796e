"""All that knows of gpuimg.yaml.

config.py is its format, and init/ drafts it. choose_lock.py picks the project's lock file,
project_lock.py reads or writes it, and locking/ resolves its packages. own_check.py runs its check.
"""
