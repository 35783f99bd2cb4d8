"""What an operator manages: keys, experiments, exports, imports and players' personal data."""
