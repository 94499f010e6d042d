//! Size reports, the documents that show them, and the papers of a release.
