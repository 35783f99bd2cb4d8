"""The loop that runs the matching engine over the queue, in the worker process."""
