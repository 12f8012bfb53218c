FROM debian:stable-slim
COPY setup.sh requirements.txt python-version /setup/
RUN bash /setup/setup.sh
