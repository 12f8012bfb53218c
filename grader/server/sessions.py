"""Authentication: private links, sessions and single-use nonces."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from grader.server.keys import KeyStore, secrets_equal
from grader.server.tables import Classroom, Login, Member, UsedNonce, utc_now

SESSION_LIFETIME = timedelta(hours=12)


def get_or_create_owner(db: Session) -> Member:
    owner = db.scalar(select(Member).where(Member.role == "owner"))
    if owner is None:
        owner = Member(classroom=Classroom(admitted=True), key="", role="owner", name="Instructor")
        db.add(owner)
        db.flush()
    return owner


def get_link_path(keys: KeyStore, member: Member) -> str:
    """Return the private link of `member`.

    It needs the HMAC secret, so the database alone does not reveal it.
    """
    return f"/link/{member.id}/{keys.compute_hmac('link', member.link_salt)}"


def authenticate_link(db: Session, keys: KeyStore, member_id: int, token: str) -> Member | None:
    member = db.get(Member, member_id)
    if member is None or member.removed or member.classroom.platform_id is not None:
        return None
    return member if secrets_equal(token, keys.compute_hmac("link", member.link_salt)) else None


def replace_link(db: Session, member: Member, *, current_login: Login) -> None:
    """Invalidate the link of `member` and delete all their sessions except `current_login`."""
    member.link_salt = secrets.token_hex()
    db.execute(
        delete(Login).where(Login.member_id == member.id, Login.token_hash != current_login.token_hash)
    )


def create_session(db: Session, keys: KeyStore, member: Member, frame_origins: str = "") -> str:
    """Return the token of a new session."""
    db.execute(delete(Login).where(Login.expires < utc_now()))
    token = secrets.token_urlsafe(32)
    token_hash, expires = keys.compute_hmac("session", token), utc_now() + SESSION_LIFETIME
    db.add(
        Login(
            token_hash=token_hash,
            member=member,
            expires=expires,
            frame_origins=frame_origins,
            student_view=member.launched_as_learner,
        )
    )
    return token


def find_session(db: Session, keys: KeyStore, token: str) -> Login | None:
    login = db.get(Login, keys.compute_hmac("session", token))
    if login is None or login.expires <= utc_now() or login.member.removed:
        return None
    return login if login.member.classroom.admitted else None


def consume_nonce(db: Session, nonce: str, lifetime_seconds: int) -> bool:
    """Record `nonce` as used, and return whether this is its first use."""
    db.execute(delete(UsedNonce).where(UsedNonce.expires < utc_now()))
    if db.get(UsedNonce, nonce):
        return False
    db.add(UsedNonce(nonce=nonce, expires=utc_now() + timedelta(seconds=lifetime_seconds)))
    return True
