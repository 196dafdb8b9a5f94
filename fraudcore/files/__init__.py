"""Transaction files. formats/ reads cells, survey.py chooses a schema, and rows.py applies one.

No row is dropped and nothing ambiguous is guessed: the message names the line and the mend.
"""
