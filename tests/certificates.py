import subprocess

from tests.processes import program


def self_signed(folder, names="IP:127.0.0.1"):
    """The paths of a new certificate and of its key."""
    folder.mkdir(exist_ok=True)
    certificate, key = folder / "tls.crt", folder / "tls.key"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    files = ["-addext", f"subjectAltName={names}", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *words.split(), *files], check=True, capture_output=True)
    return str(certificate), str(key)
