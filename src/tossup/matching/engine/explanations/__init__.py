"""Why a ticket waits."""
