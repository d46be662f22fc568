"""Why a model answered as it did: scores, segments, their features, and a reliability."""
