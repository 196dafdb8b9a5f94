"""From records to a batch of columns.

documents.py parses a record and envelopes.py unwraps it. layout.py knows where each field is, and
gather.py copies the fields into columns. decoder.py then reads those by the contract's rules.
"""
