"""What the library takes and returns. Each record is frozen, and has a JSON form."""
