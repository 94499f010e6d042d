import { factor } from "./factor";
console.log(6 * factor);
