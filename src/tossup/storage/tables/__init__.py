"""One reader for CSV, Excel, JSON and Parquet."""
