"""Train detectors: networks that find events in an unbroken stream."""
