"""What pydantic found wrong, in one line that never quotes the input."""

from pydantic import ValidationError


def faults_in(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
