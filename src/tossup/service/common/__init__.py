"""What every resource uses: the live configuration, ids, body fields, metrics and callbacks."""
