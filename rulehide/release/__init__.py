"""The file to send: what it holds, how it is written, and how it is read again."""
