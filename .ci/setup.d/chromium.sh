# The dashboard's tests drive a real browser.
command -v chromium || debian chromium fonts-liberation
