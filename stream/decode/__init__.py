"""From records to a batch of columns.

documents.py parses and unwraps a record. layout.py knows where each field is, and gather.py copies
the fields into columns. decoder.py reads those by the contract's rules, and causes.py explains a
refusal.
"""
