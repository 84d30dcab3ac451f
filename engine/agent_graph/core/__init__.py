"""What every part needs: errors, limits, logs, text and serialisation."""
