//! What Android asks of an APK that carries programs.
