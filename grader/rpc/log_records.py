"""Log records as plain data, and the judge's copies of them."""

import logging
from contextlib import suppress

from grader.rpc import codec
from grader.rpc.exceptions import get_message, get_mro_names, rebuild_exception, rebuild_exception_class
from grader.rpc.messages import MAX_LOG_ATTRIBUTE_BYTES, ExceptionInfo, LogRecordInfo

_FORMATTER = logging.Formatter()
_SEPARATE_ATTRIBUTES = frozenset({"name", "levelno", "exc_info"})


def describe_log_record(record: logging.LogRecord) -> LogRecordInfo:
    """Return `record` as data. A value that is not plain data is replaced by its text."""
    attributes, error_info = dict(vars(record)), None
    if record.exc_info and (error := record.exc_info[1]):
        error_info = ExceptionInfo(get_mro_names(type(error)), get_message(error))
        attributes["exc_text"] = get_message(_FORMATTER.formatException(record.exc_info))
    encoded = codec.encode(
        {name: _simplify_value(attributes[name]) for name in attributes.keys() - _SEPARATE_ATTRIBUTES}
    )
    encoded = encoded if len(encoded) <= MAX_LOG_ATTRIBUTE_BYTES else b""
    return LogRecordInfo(record.name, record.levelno, get_message(record.getMessage()), encoded, error_info)


def _simplify_value(value: object) -> object:
    with suppress(codec.CodecError):
        if len(codec.encode(value)) <= MAX_LOG_ATTRIBUTE_BYTES // 4:
            return value
    return tuple(map(get_message, value)) if type(value) is tuple else get_message(value)


class RemoteLogRecord(logging.LogRecord):
    """A record that is built from the untrusted `info`, and never formats its `args`."""

    __slots__ = ("_text",)

    def __init__(self, info: LogRecordInfo) -> None:
        exc_info = None
        if info.error:
            exc_info = rebuild_exception_class(info.error.mro_names), rebuild_exception(info.error), None
        super().__init__(info.logger_name, info.level, "", 0, info.message, None, exc_info)
        self._text = info.message
        with suppress(codec.CodecError, TypeError):
            for name, value in dict.items(codec.decode(info.attributes)):
                if not (name in _SEPARATE_ATTRIBUTES or hasattr(RemoteLogRecord, name)):
                    setattr(self, name, value)

    def getMessage(self) -> str:
        return self._text
