"""What a transaction and each message mean.

Every rule about a value lives here, and files and records both go through it. A value is whatever
a cell or a field holds: text, a number, a boolean, None, or something nested.
"""
