/* Container images keep data under some of Android's top names, which are the root's under --image.
 * This is the body of an array. jnipack reads the lines that start with a quote. */

/* These stay Android's even then: the app's libraries and files lie there, and adb's. The first match decides. */
"data/app", "data/data", "data/local", "data/user", "data/user_de", "mnt/expand",

"cache", "config", "data", "metadata", "mnt",
