export const factor: number = 7;
