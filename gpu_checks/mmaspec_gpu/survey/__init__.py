"""What `make gpu` does: all that needs a GPU, as tasks that run side by side within a time limit.

A task writes what it finds into a folder of its own, as soon as it finds it. The summary and the
archive are made from those files alone, so it does not matter how a task ends.
"""
