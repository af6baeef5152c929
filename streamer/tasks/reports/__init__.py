"""Extractive summarization of investigation reports, with EHGA."""
