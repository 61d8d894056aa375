"""What the columns of a bank's or a council's export hold, and which way its money goes. Start at export.py."""
