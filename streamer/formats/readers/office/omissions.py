"""The descriptions of content that the parsers omit on purpose."""

STRUCK_OR_HIDDEN = "the struck, hidden or deleted text"
PAGE_HEADERS = "the page headers and footers"
COMMENTS = "the comments"
