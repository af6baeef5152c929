"""The demo: the real worker on an embedded broker, fed with the samples."""
