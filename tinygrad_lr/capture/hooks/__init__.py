"""What rewritten code calls. Each hook does the real thing, and then notes it on the tape.

Each class adds to the one before: State, Operators, Reading, Assigning, Scopes. The Watcher is the last.
"""
