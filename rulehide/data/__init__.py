"""Tables, transactions and patterns in memory."""
