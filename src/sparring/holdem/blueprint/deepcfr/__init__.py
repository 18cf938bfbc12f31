"""Deep CFR in hold'em."""
