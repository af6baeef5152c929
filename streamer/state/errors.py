"""The errors of the server's API, each with its HTTP status and its English and Chinese text."""

from enum import Enum


class ErrorCode(Enum):
    """A member's lower-case name is the code that clients match on, so a name never changes."""

    INVALID_REQUEST = 400, "the request is invalid", "请求格式有误"
    UNAUTHORIZED = 401, "the token is missing or wrong", "令牌缺失或错误"
    FORBIDDEN = 403, "this reviewer or origin may not do that", "没有执行此操作的权限"
    NOT_FOUND = 404, "there is no such resource", "未找到该内容"
    METHOD_NOT_ALLOWED = 405, "the path does not take that method", "该地址不支持此请求方法"
    VERSION_CONFLICT = 409, "it has changed since it was read", "内容已被他人或新报告更改"
    INVALID_TRANSITION = 409, "that decision does not apply in this state", "当前状态下不能执行此操作"
    REQUEST_TOO_LARGE = 413, "the request is too large", "请求过大"
    UNSUPPORTED_MEDIA_TYPE = 415, "the request must be application/json", "请求须为 JSON 格式"
    INVALID_RECORD = 422, "the corrected record is invalid", "更正后的记录有误"
    INTERNAL_ERROR = 500, "the server failed", "服务器内部错误"
    REBUILDING = 503, "the database is being rebuilt from the topics", "正在从主题重建数据库"
    UNAVAILABLE = 503, "the database or a model is unavailable", "数据库或模型不可用"

    def __init__(self, status: int, english: str, chinese: str) -> None:
        self.code, self.status, self.english, self.chinese = self.name.lower(), status, english, chinese


class ApiError(Exception):
    def __init__(self, code: ErrorCode, detail: str, field: str | None = None) -> None:
        """`field` is a path such as actions.0.trains."""
        super().__init__(f"{code.code}: {detail}")
        self.code, self.detail, self.field = code, detail, field
