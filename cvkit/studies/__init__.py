"""Questions about one model or one loss matrix, answered on the tuner's engine."""
